// Up to $limit different values of a property, or items of its lists.
// Columns: values
MATCH (p:`<labels>`)
WHERE p.`<name>` IS NOT NULL
UNWIND [] + p.`<name>` AS value
WITH DISTINCT value LIMIT $limit
RETURN collect(value) AS values
