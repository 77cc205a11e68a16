// People with no usable value, and the number predicted for them.
// Parameters: none. Columns: key, name, predicted, low, high
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
  AND coalesce(trim(toStringOrNull(p.`<target>`)), '') IN ['', 'NaN', 'Infinity', '-Infinity']
RETURN p.`<key>` AS key, p.name AS name, p.`<value>` AS predicted,
  p.`<low>` AS low, p.`<high>` AS high
ORDER BY key LIMIT 100
