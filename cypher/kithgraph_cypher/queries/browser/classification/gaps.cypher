// People with no usable value, and the class predicted for them.
// `codes` are the values that training read as unknown.
// Parameters: none. Columns: key, name, predicted, confidence, candidates, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
  AND coalesce(toLower(trim(toStringOrNull(p.`<target>`))), '')
    IN ['', 'nan', 'infinity', '-infinity'] + `<codes>`
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS predicted,
  round(p.`<confidence>`, 3) AS confidence, p.`<set>` AS candidates, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY key LIMIT 100
