package transfer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net"
	"os"
	"slices"
	"testing"

	"github.com/gozarr/zarr/internal/sys/shmem"
	"github.com/gozarr/zarr/internal/testing/must"
	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/internal/wire"
)

const sampleTag = 7

// samples are frozen: every later version must still read them.
var samples = map[string]string{
	"scalar":  "float64 [] [1.5]",
	"empty":   "uint8 [2 0] []",
	"c":       "int16 [2 3] [0 1 2 3 4 -5]",
	"fortran": "int16 [2 3] [0 1 2 3 4 -5]",
	"struct":  "{id:uint8,at:float32[2]} [1] [[9 [0.5 2]]]",
	"string":  "string [3] [é  abc]",
}

func sample(name string) []byte { return must.Get(os.ReadFile("testdata/v1-" + name + ".bin")) }

// tape is a connection that reads back what was written to it.
type tape struct {
	net.Conn
	data bytes.Buffer
}

func (c *tape) Read(b []byte) (int, error)  { return c.data.Read(b) }
func (c *tape) Write(b []byte) (int, error) { return c.data.Write(b) }
func (c *tape) Close() error                { return nil }

func encode(tag uint64, v nd.View) []byte {
	var conn tape
	must.Get(0, newEndpoint(&conn, options{}).Send(context.Background(), tag, v))
	return conn.data.Bytes()
}

func decode(data []byte) (nd.View, error) {
	var conn tape
	conn.data.Write(data)
	m, err := newEndpoint(&conn, options{maxMessage: 1 << 20, backlog: 1 << 40}).Receive(context.Background(), sampleTag, nil)
	return m.View, err
}

// resealed returns data with its header's checksum made right.
func resealed(data []byte) []byte {
	if size, err := wire.HeaderSize(data); err == nil && size > wire.FixedSize && size <= len(data) {
		data = slices.Clone(data)
		binary.LittleEndian.PutUint32(data[size-wire.ChecksumSize:], crc32.Checksum(data[:size-wire.ChecksumSize], crc32.MakeTable(crc32.Castagnoli)))
	}
	return data
}

func TestSamples(t *testing.T) {
	for name, want := range samples {
		v := must.Get(decode(sample(name)))
		if got := describe(v); got != want || !bytes.Equal(encode(sampleTag, v), sample(name)) {
			t.Errorf("%s reads as %s, want %s, or is written differently", name, got, want)
		}
	}
}

func TestHandleSample(t *testing.T) {
	buffer := segment(t, 8).Buffer()
	copy(must.Get(buffer.Bytes()), []byte{1, 99, 2, 0, 3, 99, 0, 1})
	memory, _ := buffer.Memory()
	sender, receiver := pair(t, "unix")
	send := func(data []byte) (Message, error) {
		must.Get(writeWithFile(sender.conn.(*net.UnixConn), data, memory.(*shmem.Mapping).File))
		return receiver.Receive(t.Context(), sampleTag, nil)
	}
	m := must.Get(send(sample("handle")))
	defer m.Close()
	if got := describe(m.View); got != "{a:uint8,b:uint16} [2] [[3 256] [1 2]]" || m.View.Buffer().Writable() {
		t.Errorf("got %s", got)
	}
	outside := sample("handle")
	outside[wire.FixedSize+wire.WordSize] = 5 // the offset
	must.ErrorIs(t, second(send(resealed(outside))), ErrProtocol)
	must.ErrorIs(t, second(send(sample("c"))), ErrProtocol)
	must.ErrorIs(t, second(decode(sample("handle"))), ErrProtocol)
}

func TestDamage(t *testing.T) {
	for name := range samples {
		data := sample(name)
		for n := 1; n < len(data); n++ {
			must.ErrorIs(t, second(decode(data[:n])), io.ErrUnexpectedEOF)
		}
		for bit := range 8 * must.Get(wire.HeaderSize(data)) {
			flipped := slices.Clone(data)
			flipped[bit/8] ^= 1 << (bit % 8)
			if _, err := decode(flipped); !errors.Is(err, ErrProtocol) && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%s with bit %d flipped: %v", name, bit, err)
			}
		}
	}
	for _, change := range []struct {
		name     string
		at       int
		to       byte
		expected error
	}{
		{"c", 4, 2, ErrProtocol},                        // the version
		{"c", 5, 4, ErrProtocol},                        // the form
		{"c", 20, 13, ErrProtocol},                      // the length
		{"c", wire.FixedSize + 7, 0x80, ErrProtocol},    // a negative extent
		{"c", wire.FixedSize + 7, 0x7f, ErrProtocol},    // an overflow
		{"c", wire.FixedSize + 16, 'x', ErrProtocol},    // the type
		{"string", 26, 1, ErrTooLarge},                  // the length
		{"string", wire.FixedSize + 18, 1, ErrProtocol}, // an element's length
		{"string", wire.FixedSize + 18, 9, ErrProtocol},
	} {
		data := sample(change.name)
		data[change.at] = change.to
		if _, err := decode(resealed(data)); !errors.Is(err, change.expected) {
			t.Errorf("%v: got error %v", change, err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	for name := range samples {
		f.Add(sample(name))
	}
	f.Add(sample("handle"))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = resealed(data)
		if v, err := decode(data); err == nil && !equal(must.Get(decode(encode(sampleTag, v))), v) {
			t.Errorf("%v changed on its way back", v)
		}
		// A handle's placement must stay inside the memory that comes with it.
		if size, err := wire.HeaderSize(data); err == nil && size > wire.FixedSize && size <= len(data) {
			h, err := wire.ParseHeader(data[:size], new(wire.NamedType))
			if err != nil || !h.Form.IsHandle() {
				return
			}
			v, err := nd.HostBuffer(make([]byte, 64)).StridedView(h.DType, h.Shape, h.Strides, h.Offset)
			if err == nil && v.Len() < 1000 {
				must.Get(v.Clone())
			}
		}
	})
}
