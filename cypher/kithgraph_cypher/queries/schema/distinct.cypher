// How many different values a property has among the first $limit people who have it.
// Columns: values
MATCH (p:`<labels>`)
WHERE p.`<name>` IS NOT NULL
WITH p LIMIT $limit
RETURN count(DISTINCT p.`<name>`) AS values
