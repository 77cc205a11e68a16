// How many nodes of a label have a property.
// Names: label, name. Columns: values.
MATCH (n:`<label>`)
RETURN count(n.`<name>`) AS values
