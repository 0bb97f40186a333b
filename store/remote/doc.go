// Package remote has what the stores for HTTP, S3, Google Cloud Storage and Azure share: their
// options, and the abilities of a bucket. Each store's own package says how it is configured.
//
// # Absent objects
//
// Only these answers mean that an object is absent, and so read as the fill value: a 404 with no
// code or with the code for a missing object, and a folder in Azure's hierarchical namespace. A 404
// about a bucket, a container or an access point is an error.
//
// S3's 403 AccessDenied, Google's 403 about reading the object, and a web server's plain 403 may
// stand for an absent key or a forbidden one. They are errors unless [ForbiddenIsAbsent] is given.
// Any other 403 is always an error, such as one for a signature, an expired link, an archived
// object, an encryption key or billing, and every one from an Azure container. The services' codes
// also count where a bucket is read through an https URL.
//
// # Reads
//
// Up to 64 requests are in flight for each call, and ranges less than 1 MiB apart are merged. No
// HEAD comes before a GET. A shard's index takes one request, or two on Azure and other servers
// without suffix ranges. Every answer is checked against the version that was opened, and the read
// starts again if the object has changed.
//
// The process's connections stay within their share of the limit on open files, and half as many
// requests are in flight. When one has to wait, idle connections are closed, and an answer that
// lies unread for half a second is dropped and asked for again later.
//
// An answer with no stated length, which ends where its connection does, is fetched again as a
// range to learn its size. If the server never states one, two answers must be the same.
//
// An object that is served with the Content-Encoding gzip, x-gzip or deflate is decoded, and so is
// read whole: up to what its chunk can take (see package codec), 256 MiB of metadata, or 1 GiB of
// anything else. aws-chunked is ignored. Another coding is an error that names it.
//
// # Writes
//
// A partial write reads the object and replaces it on condition that it has not changed, and tries
// again if it has. Many services that imitate another accept conditions and ignore them, or fail
// those that hold. So before its first conditional write to a custom S3 endpoint or a Google
// emulator, a store makes, tests and deletes a small object ".gozarr-probe-*". If the service fails
// that test, partial writes are refused without [SingleWriter].
//
// Values over 32 MiB go up in parts of 16 MiB. Such a service is tested again for these. If it
// honours conditions only on single requests, it gets a conditional write in one request, whatever
// the size. A shard too large for memory waits in the system's temporary folder. A failed upload is
// aborted. Metadata is stored with "Cache-Control: no-cache".
//
// Each object has a random "writeid" in its user metadata, by which a retry recognises its own
// write after a lost answer. [Bucket] says what happens if another write has landed by then. Zarr
// metadata is checked for its writeid after every conflict, in case a gateway has repeated the
// request.
//
// # Copies on the server
//
// A copy that keeps an array's layout, between buckets at one S3 or Google endpoint, reads and
// checks each object as always. It then has the service copy that version in place of uploading it.
// This applies from 256 KiB, and costs one more small request for each object. An object that the
// service does not copy is uploaded, such as one with a Content-Encoding or one that the target's
// credentials may not read. After eight such objects in a row, the store stops asking.
//
// # Retries
//
//   - A 408, a 429, a 5xx other than 501 and 505, a service's code for throttling, a reset, a short
//     body, or 30 seconds without a byte gets up to 12 attempts. Pauses double from 50 ms to 6.4 s,
//     or follow Retry-After up to a minute. A read goes on where it broke.
//   - An expired or rejected token gets up to 3 attempts, each with credentials that are found
//     anew. A SAS token or a key in a variable cannot be renewed.
//   - A failure to connect gets up to 5 attempts.
//   - An unknown host, a bad certificate and any other status are errors at once.
//
// # Secrets and redirects
//
// The password and query of a URL, and the value of a header, go with every request and into no
// message.
//
// A redirect to another scheme, host or port is followed without passwords, tokens, signatures,
// Referer or your headers. One that repeats the URL's query or a SAS token there is refused, unless
// it only steps up to https on the same host. So is a redirect that would take a write there, or
// turn a write into a read. See also [Client].
//
// An error about credentials leaves out what a helper program printed. It shows the name of a
// variable such as GOOGLE_APPLICATION_CREDENTIALS in place of its value, which may be a key given
// by mistake for a path.
//
// The package imports no cloud SDK.
package remote
