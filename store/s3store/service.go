package s3store

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/zarr/internal/objectstore"
	"github.com/gozarr/zarr/store"
)

type service struct {
	client *s3.Client
	bucket string
	region atomic.Value // a string: where the bucket is, as far as is known
}

func (s *service) URL(name string) string { return "s3://" + s.bucket + "/" + name }

// call makes one request in the bucket's region, and translates its error.
func call[In, Out any](ctx context.Context, s *service, op func(context.Context, In, ...func(*s3.Options)) (Out, error), in In) (Out, error) {
	region := s.region.Load().(string)
	out, err := op(ctx, in, func(o *s3.Options) { o.Region = region })
	if err != nil {
		err = s.translate(err, region)
	}
	return out, err
}

func (s *service) translate(err error, region string) error {
	if missing, ok := errors.AsType[*objectstore.CredentialsError](err); ok {
		return missing
	}
	answer, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered || answer.Response == nil || answer.HTTPStatusCode() == 0 {
		return err
	}
	refusal := objectstore.Refusal(answer.Response.Response, "")
	code := ""
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
		refusal.Detail = strings.TrimSuffix(code+": "+api.ErrorMessage(), ": ")
	}
	switch code {
	case "NoSuchBucket":
		refusal.NoBucket = true
	case "NoSuchUpload":
		return objectstore.ErrRestart
	case "PreconditionFailed": // completing an upload may fail in the body of a 200
		return store.ErrConflict
	case "RequestTimeout", "SlowDown", "InternalError", "ConditionalRequestConflict", "OperationAborted", "BadDigest", "IncompleteBody":
		refusal.Again = true
	case "":
		refusal.Again = refusal.Status < http.StatusMultipleChoices // a success whose body was cut short
	}
	if actual := answer.Response.Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != region &&
		(refusal.Status == http.StatusMovedPermanently || refusal.Status == http.StatusBadRequest) {
		s.region.Store(actual)
		refusal.Again = true
	}
	return refusal
}

// optional returns nil for "", which leaves a header out.
func optional[Text ~string](text Text) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}

func ifNoneMatch(cond store.Condition) *string {
	if cond.IfAbsent {
		return new("*")
	}
	return nil
}

func contentMD5(value objectstore.Section) (*string, error) {
	sum, err := value.MD5()
	return new(base64.StdEncoding.EncodeToString(sum)), err
}

func (s *service) Get(ctx context.Context, name string, r store.Range) (objectstore.Reply, error) {
	out, err := call(ctx, s, s.client.GetObject, &s3.GetObjectInput{Bucket: &s.bucket, Key: &name, Range: optional(objectstore.RangeHeader(r))})
	if err != nil {
		return objectstore.Reply{}, err
	}
	reply := objectstore.Reply{Body: out.Body, Length: -1, ContentRange: aws.ToString(out.ContentRange), Version: store.Version(aws.ToString(out.ETag))}
	if out.ContentLength != nil {
		reply.Length = *out.ContentLength
	}
	return reply, nil
}

func (s *service) Stat(ctx context.Context, name string) (store.Version, string, error) {
	out, err := call(ctx, s, s.client.HeadObject, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &name})
	if err != nil {
		return "", "", err
	}
	return store.Version(aws.ToString(out.ETag)), out.Metadata[objectstore.TagName], nil
}

func (s *service) Put(ctx context.Context, w objectstore.Write) error {
	sum, err := contentMD5(w.Value)
	if err != nil {
		return err
	}
	_, err = call(ctx, s, s.client.PutObject, &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &w.Name, Body: w.Value.Body(), ContentLength: &w.Value.Length, ContentMD5: sum,
		IfMatch: optional(w.Condition.IfVersion), IfNoneMatch: ifNoneMatch(w.Condition),
		ContentType: &w.ContentType, CacheControl: optional(w.CacheControl), Metadata: map[string]string{objectstore.TagName: w.Tag},
	})
	return err
}

func (s *service) Delete(ctx context.Context, name string, cond store.Condition) error {
	_, err := call(ctx, s, s.client.DeleteObject, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &name, IfMatch: optional(cond.IfVersion)})
	return err
}

func (s *service) List(ctx context.Context, q objectstore.Query) (objectstore.Page, error) {
	// Without the encoding, XML cannot carry every name.
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &q.Prefix, ContinuationToken: optional(q.Marker), MaxKeys: &q.Limit, EncodingType: types.EncodingTypeUrl}
	if !q.Recursive {
		in.Delimiter = new("/")
	}
	out, err := call(ctx, s, s.client.ListObjectsV2, in)
	if err != nil {
		return objectstore.Page{}, err
	}
	page := objectstore.Page{Next: aws.ToString(out.NextContinuationToken)}
	if aws.ToBool(out.IsTruncated) && page.Next == "" {
		return page, objectstore.ErrEndlessListing
	}
	if out.IsTruncated != nil && !*out.IsTruncated {
		page.Next = ""
	}
	for _, object := range out.Contents {
		page.Entries = append(page.Entries, store.Entry{Key: aws.ToString(object.Key), Size: aws.ToInt64(object.Size)})
	}
	for _, folder := range out.CommonPrefixes {
		page.Entries = append(page.Entries, store.Entry{Key: aws.ToString(folder.Prefix), Folder: true})
	}
	if out.EncodingType == types.EncodingTypeUrl { // a service may have ignored the request for it
		for i := range page.Entries {
			if page.Entries[i].Key, err = url.QueryUnescape(page.Entries[i].Key); err != nil {
				break
			}
		}
	}
	return page, err
}

func (s *service) Begin(ctx context.Context, w objectstore.Write) (objectstore.Upload, error) {
	out, err := call(ctx, s, s.client.CreateMultipartUpload, &s3.CreateMultipartUploadInput{
		Bucket: &s.bucket, Key: &w.Name,
		ContentType: &w.ContentType, CacheControl: optional(w.CacheControl), Metadata: map[string]string{objectstore.TagName: w.Tag},
	})
	if err != nil {
		return nil, err
	}
	return &upload{service: s, write: w, id: out.UploadId}, nil
}

type upload struct {
	*service
	write objectstore.Write
	id    *string
	parts sync.Map // from index to types.CompletedPart
}

func (u *upload) Part(ctx context.Context, index int, part objectstore.Section) error {
	sum, err := contentMD5(part)
	if err != nil {
		return err
	}
	number := int32(index + 1)
	out, err := call(ctx, u.service, u.client.UploadPart, &s3.UploadPartInput{
		Bucket: &u.bucket, Key: &u.write.Name, UploadId: u.id, PartNumber: &number,
		Body: part.Body(), ContentLength: &part.Length, ContentMD5: sum,
	})
	if err == nil {
		u.parts.Store(index, types.CompletedPart{PartNumber: &number, ETag: out.ETag})
	}
	return err
}

func (u *upload) Complete(ctx context.Context, parts int) error {
	completed := make([]types.CompletedPart, parts)
	for index, part := range u.parts.Range {
		completed[index.(int)] = part.(types.CompletedPart)
	}
	_, err := call(ctx, u.service, u.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
		Bucket: &u.bucket, Key: &u.write.Name, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: completed},
		IfMatch: optional(u.write.Condition.IfVersion), IfNoneMatch: ifNoneMatch(u.write.Condition),
	})
	if refusal, ok := errors.AsType[*objectstore.StatusError](err); ok && refusal.Status == http.StatusConflict {
		return objectstore.ErrRestart // S3 does not take the same upload again after a race
	}
	return err
}

func (u *upload) Abort(ctx context.Context) error {
	_, err := call(ctx, u.service, u.client.AbortMultipartUpload, &s3.AbortMultipartUploadInput{Bucket: &u.bucket, Key: &u.write.Name, UploadId: u.id})
	return err
}
