// The filled gaps whose intervals are widest for their size: that of a long-tailed amount grows with the amount.
// `codes` are the values that training read as unknown.
// Parameters: none. Columns: key, name, predicted, low, high, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
  AND coalesce(toLower(trim(toStringOrNull(p.`<target>`))), '')
    IN ['', 'nan', 'infinity', '-infinity'] + `<codes>`
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.name AS name, p.`<value>` AS predicted,
  p.`<low>` AS low, p.`<high>` AS high, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY (high - low) * 1.0 / (abs(high) + abs(low) + 1e-9) DESC, key LIMIT 100
