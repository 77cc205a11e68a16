// Some properties of up to $limit people, as text. A gap, or a list, is empty.
// Parameters: names, limit. Columns: texts (a list a person)
MATCH (p:`<labels>`)
WITH p LIMIT $limit
RETURN collect([name IN $names | coalesce(toStringOrNull(p[name]), '')]) AS texts
