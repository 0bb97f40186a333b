package azurestore

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/gozarr/zarr/store"
	"github.com/gozarr/zarr/store/internal/objectstore"
)

type service struct {
	client    *container.Client
	container string
}

func (s *service) URL(name string) string { return "az://" + s.container + "/" + name }

// translate keeps only the code of a refusal, since its text quotes the request.
func translate(err error) error {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	refusal := objectstore.Refusal(answer.RawResponse, answer.ErrorCode, "")
	switch refusal.Status {
	case http.StatusForbidden:
		refusal.Unrelated = true // Azure never hides an absent blob behind a 403
	case http.StatusUnauthorized:
		refusal.Expired = true // the SDK has dropped its token, and gets another for the next request
	}
	switch bloberror.Code(answer.ErrorCode) {
	case bloberror.BlobAlreadyExists, bloberror.ConditionNotMet:
		return store.ErrConflict
	case bloberror.InvalidBlockList: // another writer's commit discarded the blocks
		return objectstore.ErrRestart
	case bloberror.LeaseIDMissing: // a 412 that no retry of the caller's would mend
		return errors.New(refusal.Error())
	default:
	}
	return refusal
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// lookup ignores case, which HTTP headers do not keep.
func lookup(metadata map[string]*string, name string) string {
	for key, value := range metadata {
		if strings.EqualFold(key, name) {
			return valueOf(value)
		}
	}
	return ""
}

// isFolder tells the blobs that stand for folders in a hierarchical namespace.
func isFolder(metadata map[string]*string) bool {
	return strings.EqualFold(lookup(metadata, "hdi_isfolder"), "true")
}

func conditions(cond store.Condition) *blob.AccessConditions {
	modified := new(blob.ModifiedAccessConditions)
	if cond.IfAbsent {
		modified.IfNoneMatch = new(azcore.ETagAny)
	}
	if cond.IfVersion != "" {
		modified.IfMatch = new(azcore.ETag(cond.IfVersion))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: modified}
}

func headers(w objectstore.Write) *blob.HTTPHeaders {
	h := &blob.HTTPHeaders{BlobContentType: &w.ContentType}
	if w.CacheControl != "" {
		h.BlobCacheControl = &w.CacheControl
	}
	return h
}

func (s *service) Get(ctx context.Context, name string, r store.Range) (objectstore.Reply, error) {
	var raw *http.Response
	out, err := s.client.NewBlobClient(name).DownloadStream(policy.WithCaptureResponse(ctx, &raw), &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: r.Offset, Count: r.Length}})
	if err != nil {
		return objectstore.Reply{}, translate(err)
	}
	if out.Body == nil {
		return objectstore.Reply{}, errors.New("the answer has no body")
	}
	if isFolder(out.Metadata) {
		_ = out.Body.Close()
		return objectstore.Reply{}, errFolder
	}
	return objectstore.ReplyOf(raw, store.Version(valueOf(out.ETag)))
}

// errFolder stands for the answer about a folder, which is no object.
var errFolder = &objectstore.StatusError{Status: http.StatusNotFound, Detail: "a folder has this name"}

// translateWrite is translate for a write. A folder reads as absent, yet fails
// that condition, and no retry of the caller's would mend this conflict.
func (s *service) translateWrite(ctx context.Context, w objectstore.Write, err error) error {
	err = translate(err)
	if errors.Is(err, store.ErrConflict) && w.Condition.IfAbsent {
		out, statErr := s.client.NewBlobClient(w.Name).GetProperties(ctx, nil)
		if statErr == nil && isFolder(out.Metadata) {
			return errors.New("a folder has this name; remove it")
		}
	}
	return err
}

func (s *service) Stat(ctx context.Context, name string) (store.Version, string, error) {
	out, err := s.client.NewBlobClient(name).GetProperties(ctx, nil)
	return store.Version(valueOf(out.ETag)), lookup(out.Metadata, objectstore.TagName), translate(err)
}

func (s *service) Put(ctx context.Context, w objectstore.Write) error {
	sum, err := w.Value.MD5()
	if err != nil {
		return err
	}
	_, err = s.client.NewBlockBlobClient(w.Name).Upload(ctx, w.Value.Body(), &blockblob.UploadOptions{
		AccessConditions: conditions(w.Condition), HTTPHeaders: headers(w), Metadata: map[string]*string{objectstore.TagName: &w.Tag},
		TransactionalValidation: blob.TransferValidationTypeMD5(sum),
	})
	return s.translateWrite(ctx, w, err)
}

func (s *service) Delete(ctx context.Context, name string, cond store.Condition) error {
	_, err := s.client.NewBlobClient(name).Delete(ctx, &blob.DeleteOptions{AccessConditions: conditions(cond)})
	return translate(err)
}

func (s *service) List(ctx context.Context, q objectstore.Query) (page objectstore.Page, err error) {
	var from *string
	if q.Marker != "" {
		from = &q.Marker
	}
	include := container.ListBlobsInclude{Metadata: true}
	var blobs []*container.BlobItem
	if q.Recursive {
		out, err := s.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &q.Prefix, MaxResults: &q.Limit, Marker: from, Include: include}).NextPage(ctx)
		if err != nil {
			return page, translate(err)
		}
		page.Next = valueOf(out.NextMarker)
		blobs = valueOf(out.Segment).BlobItems
	} else {
		out, err := s.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &q.Prefix, MaxResults: &q.Limit, Marker: from, Include: include}).NextPage(ctx)
		if err != nil {
			return page, translate(err)
		}
		page.Next = valueOf(out.NextMarker)
		blobs = valueOf(out.Segment).BlobItems
		for _, folder := range valueOf(out.Segment).BlobPrefixes {
			page.Entries = append(page.Entries, store.Entry{Key: valueOf(folder.Name), Folder: true})
		}
	}
	for _, item := range blobs {
		if !isFolder(item.Metadata) {
			properties := valueOf(item.Properties)
			version := objectstore.ListedETag(string(valueOf(properties.ETag)))
			page.Entries = append(page.Entries, store.Entry{Key: valueOf(item.Name), Size: valueOf(properties.ContentLength), Version: version})
		}
	}
	return page, nil
}

func (s *service) Begin(_ context.Context, w objectstore.Write) (objectstore.Upload, error) {
	return upload{s, s.client.NewBlockBlobClient(w.Name), w}, nil
}

type upload struct {
	service *service
	client  *blockblob.Client
	write   objectstore.Write
}

// blockID has the write's tag in it, so that two uploads never mix their blocks.
// The IDs of one blob must be of one length.
func (u upload) blockID(index int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s-%05d", u.write.Tag, index))
}

func (u upload) Part(ctx context.Context, index int, part objectstore.Section) error {
	sum, err := part.MD5()
	if err != nil {
		return err
	}
	_, err = u.client.StageBlock(ctx, u.blockID(index), part.Body(), &blockblob.StageBlockOptions{TransactionalValidation: blob.TransferValidationTypeMD5(sum)})
	return translate(err)
}

func (u upload) Complete(ctx context.Context, parts int) error {
	ids := make([]string, parts)
	for i := range ids {
		ids[i] = u.blockID(i)
	}
	_, err := u.client.CommitBlockList(ctx, ids, &blockblob.CommitBlockListOptions{
		AccessConditions: conditions(u.write.Condition), HTTPHeaders: headers(u.write), Metadata: map[string]*string{objectstore.TagName: &u.write.Tag},
	})
	return u.service.translateWrite(ctx, u.write, err)
}

// Abort does nothing: Azure has no such call, and drops stray blocks in a week.
func (upload) Abort(context.Context) error { return nil }
