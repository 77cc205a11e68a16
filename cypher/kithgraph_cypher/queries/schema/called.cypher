// Some properties, as text, of the people for whom one of them begins with one of some words.
// Parameters: names, words (in lower case). Columns: texts (a list a person)
MATCH (p:`<labels>`)
WHERE any(name IN $names WHERE split(toLower(trim(toStringOrNull(p[name]))), ' ')[0] IN $words)
RETURN collect([name IN $names | toStringOrNull(p[name])]) AS texts
