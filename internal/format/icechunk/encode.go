package icechunk

// Each function here returns a whole file of version 2. Lists must be in the order that the schemas ask for.

// Chunk is a reference with its coordinates.
type Chunk struct {
	Coords []uint32
	Ref    *ChunkRef
}

// EncodeManifest encodes a manifest of the chunks of one array.
func EncodeManifest(id ID, node NodeID, chunks []Chunk) ([]byte, error) {
	size := 256
	for _, c := range chunks {
		size += 64 + coordinateBytes*len(c.Coords) + len(c.Ref.Data) + len(c.Ref.Location) + len(c.Ref.ETag)
	}
	b := newEncoder(size)
	arrays := buildTables(b, []NodeID{node}, func(node NodeID) offset {
		refs := buildTables(b, chunks, b.chunk)
		b.StartObject(refsSchema.fields)
		b.setID(0, node[:])
		b.set(1, refs)
		return b.EndObject()
	})
	b.StartObject(manifestSchema.fields)
	b.setID(0, id[:])
	b.set(1, arrays)
	b.PrependUint8Slot(3, uncompressed, zstdDictionary)
	if !hasOnlyOwnTimes(chunks) {
		return b.pack(ManifestFile)
	}
	body, err := b.finish()
	if err != nil {
		return nil, err
	}
	return packBody(appendExactTimes(body, chunks), ManifestFile, ownTimesWriter), nil
}

func (b *encoder) chunk(c Chunk) offset {
	var inline, location, etag offset
	ref := c.Ref
	switch ref.Kind {
	case Inline:
		inline = b.bytes(ref.Data)
	case Virtual:
		location, etag = b.string(ref.Location), b.optionalString(ref.ETag)
	}
	index, extra := b.coords(c.Coords), b.optionalBytes(ref.Extra)
	b.StartObject(chunkRefSchema.fields)
	if ref.Kind != Inline {
		b.PrependUint64Slot(refOffset, uint64(ref.Offset), 0)
		b.PrependUint64Slot(refLength, uint64(ref.Length), 0)
	}
	if ref.Kind == Native {
		b.setID(refFile, ref.File[:])
	}
	b.set(refIndex, index)
	b.set(refInline, inline)
	b.set(refLocation, location)
	b.set(refETag, etag)
	b.PrependUint32Slot(refNotAfter, ref.NotAfter, 0)
	b.set(refExtra, extra)
	return b.EndObject()
}

// EncodeSnapshot encodes a snapshot, without its parent, which version 2 keeps in the [Repo].
func EncodeSnapshot(s *Snapshot) ([]byte, error) {
	b := newEncoder(1024)
	nodes, manifests := buildTables(b, s.Nodes, b.node), buildTables(b, s.Manifests, b.manifestInfo)
	message, metadata, extra := b.string(s.Message), b.items(s.Metadata), b.optionalBytes(s.Extra)
	manifestsV1 := b.noStructs()
	b.StartObject(snapshotSchema.fields)
	b.PrependUint64Slot(3, s.FlushedAt, 0)
	b.setID(0, s.ID[:])
	b.set(2, nodes)
	b.set(4, message)
	b.set(5, metadata)
	b.set(6, manifestsV1)
	b.set(7, manifests)
	b.set(8, extra)
	return b.pack(SnapshotFile)
}

// noStructs writes an empty vector in the place of one that only version 1 fills.
func (b *encoder) noStructs() offset { return buildStructs(b, nil, 8, 8, b.PlaceUint64) }

func (b *encoder) node(n Node) offset {
	kind, contents := uint8(groupNode), offset(0)
	if n.Array != nil {
		kind, contents = arrayNode, b.array(n.Array)
	} else {
		b.StartObject(groupSchema.fields)
		contents = b.EndObject()
	}
	path, document, extra := b.string(n.Path), b.bytes(n.Document), b.optionalBytes(n.Extra)
	b.StartObject(nodeSchema.fields)
	b.setID(0, n.ID[:])
	b.set(1, path)
	b.set(2, document)
	b.set(4, contents)
	b.set(5, extra)
	b.PrependUint8Slot(3, kind, 0)
	return b.EndObject()
}

func (b *encoder) array(a *Array) offset {
	var names offset
	if a.Names != nil {
		names = buildTables(b, a.Names, b.name)
	}
	shapeV1, shape, manifests := b.noStructs(), buildTables(b, a.Shape, b.dimension), buildTables(b, a.Manifests, b.manifestRef)
	b.StartObject(arraySchema.fields)
	b.set(0, shapeV1)
	b.set(1, names)
	b.set(2, manifests)
	b.set(3, shape)
	return b.EndObject()
}

func (b *encoder) name(name *string) offset {
	var text offset
	if name != nil {
		text = b.string(*name)
	}
	b.StartObject(nameSchema.fields)
	b.set(0, text)
	return b.EndObject()
}

func (b *encoder) dimension(d Dimension) offset {
	b.StartObject(dimensionSchema.fields)
	b.PrependUint64Slot(0, d.Length, 0)
	b.PrependUint32Slot(1, d.Chunks, 0)
	return b.EndObject()
}

func (b *encoder) manifestRef(m ManifestRef) offset {
	extents := buildStructs(b, m.Extents, extentBytes, coordinateBytes, func(e Extent) {
		b.PlaceUint32(e.To)
		b.PlaceUint32(e.From)
	})
	b.StartObject(manifestRefSchema.fields)
	b.setID(0, m.ID[:])
	b.set(1, extents)
	return b.EndObject()
}

func (b *encoder) manifestInfo(m ManifestInfo) offset {
	extra := b.optionalBytes(m.Extra)
	b.StartObject(manifestInfoSchema.fields)
	b.PrependUint64Slot(1, m.Bytes, 0)
	b.setID(0, m.ID[:])
	b.PrependUint32Slot(2, m.Refs, 0)
	b.set(3, extra)
	return b.EndObject()
}

// EncodeTransactionLog encodes a transaction log.
func EncodeTransactionLog(log *TransactionLog) ([]byte, error) {
	b := newEncoder(1024)
	var fields []offset
	for _, ids := range [][]NodeID{log.NewGroups, log.NewArrays, log.DeletedGroups, log.DeletedArrays, log.UpdatedArrays, log.UpdatedGroups} {
		fields = append(fields, buildStructs(b, ids, len(NodeID{}), 1, func(id NodeID) { b.placeID(id[:]) }))
	}
	fields = append(fields, buildTables(b, log.UpdatedChunks, b.updatedChunks), buildTables(b, log.Moves, b.move), b.optionalBytes(log.Extra))
	b.StartObject(transactionLogSchema.fields)
	b.setID(0, log.ID[:])
	for i, field := range fields {
		b.set(1+i, field)
	}
	return b.pack(TransactionLogFile)
}

func (b *encoder) updatedChunks(u UpdatedChunks) offset {
	chunks := buildTables(b, u.Coords, func(coords []uint32) offset {
		list := b.coords(coords)
		b.StartObject(coordsSchema.fields)
		b.set(0, list)
		return b.EndObject()
	})
	b.StartObject(updatedChunksSchema.fields)
	b.setID(0, u.Node[:])
	b.set(1, chunks)
	return b.EndObject()
}

func (b *encoder) move(m Move) offset {
	from, to := b.string(m.From), b.string(m.To)
	b.StartObject(moveSchema.fields)
	b.set(0, from)
	b.set(1, to)
	b.setID(2, m.Node[:])
	b.PrependBool(m.IsArray) // the schema wants it present even for a group
	b.Slot(3)
	return b.EndObject()
}
