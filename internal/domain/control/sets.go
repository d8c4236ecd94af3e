package control

// addToSet adds an item to the set of a name, which it makes if there is none.
func addToSet[S ~map[T]struct{}, T comparable](sets map[string]S, name string, item T) {
	if sets[name] == nil {
		sets[name] = S{}
	}
	sets[name][item] = struct{}{}
}

// removeFromSet also drops the set once it is empty.
func removeFromSet[S ~map[T]struct{}, T comparable](sets map[string]S, name string, item T) {
	delete(sets[name], item)
	if len(sets[name]) == 0 {
		delete(sets, name)
	}
}
