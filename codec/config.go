package codec

// Config holds a codec's settings as JSON values. Numbers from metadata are
// [encoding/json.Number]; those from a program may be any Go number.
type Config map[string]any
