// The filled gaps whose likeliest item is the least likely.
// Leavers are left out: one of their `exits` is past, and none of their `hires` is later.
// Parameters: none. Columns: key, name, predicted, probabilities, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL AND p.`<new>` IS NULL
  AND none(exit IN [name IN `<exits>` | left(toStringOrNull(p[name]), 10)]
    WHERE coalesce(exit =~ '\\d{4}-\\d\\d-\\d\\d' AND '1970-01-01' < exit <= toString(date()), false)
      AND none(name IN `<hires>` WHERE coalesce(exit < left(toStringOrNull(p[name]), 10) <= toString(date()), false)))
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS predicted,
  [chance IN p.`<probabilities>` | round(chance, 2)] AS probabilities, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY p.`<probabilities>`[0], key LIMIT 100
