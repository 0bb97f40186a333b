package registry

// ShowObjects is the value of the setting [ObjectsSetting] that has the codec json2 decode an item that is no
// string to its JSON text. That is only for showing: stored again, the text would no longer be the object.
// So it has a type that no document can spell, and a codec that has it does not encode.
type ShowObjects struct{}

// ObjectsSetting is the name of that setting.
const ObjectsSetting = "objects"
