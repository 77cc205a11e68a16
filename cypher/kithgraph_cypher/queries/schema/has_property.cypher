// One row if any node with the label has the property.
MATCH (n:`<label>`)
WHERE n.`<name>` IS NOT NULL
RETURN true AS found
LIMIT 1
