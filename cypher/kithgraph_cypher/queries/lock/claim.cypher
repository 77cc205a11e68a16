// Records which properties are ours, before any is written.
// Parameters: name, properties
MATCH (t:KithTarget {name: $name})
SET t.properties = $properties
