package jsondoc

// Objects returns the objects of a list, or a value that is an object itself.
func Objects(value any) (objects []map[string]any) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, item := range list {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}
