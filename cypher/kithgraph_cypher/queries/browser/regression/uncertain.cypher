// The filled gaps with the widest intervals.
// `codes` are the values that training read as unknown.
// Parameters: none. Columns: key, name, predicted, low, high, unfamiliar
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
  AND coalesce(toLower(trim(toStringOrNull(p.`<target>`))), '')
    IN ['', 'nan', 'infinity', '-infinity'] + `<codes>`
RETURN p.`<key>` AS key, p.name AS name, p.`<value>` AS predicted,
  p.`<low>` AS low, p.`<high>` AS high, p.`<unfamiliar>` AS unfamiliar
ORDER BY high - low DESC, key LIMIT 100
