// The total of today's staff, for each unit such as a currency. A gap counts at its expected value.
// `codes` are the values that training read as unknown.
// Leavers are left out: one of their `exits` is past, and none of their `hires` is later.
// Parameters: none. Columns: unit, people, known, total
MATCH (p:`<labels>`)
WHERE p.`<mean>` IS NOT NULL
  AND none(exit IN [name IN `<exits>` | left(toStringOrNull(p[name]), 10)]
    WHERE coalesce(exit =~ '\\d{4}-\\d\\d-\\d\\d' AND '1970-01-01' < exit <= toString(date()), false)
      AND none(name IN `<hires>` WHERE coalesce(exit < left(toStringOrNull(p[name]), 10) <= toString(date()), false)))
WITH p, CASE WHEN NOT toLower(trim(toStringOrNull(p.`<target>`))) IN ['', 'nan', 'infinity', '-infinity'] + `<codes>`
  THEN toFloatOrNull(p.`<target>`) END AS value
RETURN [name IN `<units>` | coalesce(p[name], 'not recorded')] AS unit,
  count(p) AS people, count(value) AS known,
  round(sum(coalesce(value, p.`<mean>`)), 2) AS total
ORDER BY people DESC
