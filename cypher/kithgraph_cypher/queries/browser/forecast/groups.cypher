// How many, or how much, to expect for each value of a property that ten or more of those at risk have.
// Parameters: none. Columns: group, people, expected, in_all
MATCH (p:`<labels>`)
WHERE p.`<expected>` IS NOT NULL
WITH CASE WHEN p.`<by>` IS NULL OR p.`<by>` = '' THEN 'not recorded' ELSE p.`<by>` END AS group,
  count(p) AS people, round(sum(p.`<expected>`), 1) AS expected
WHERE people >= 10
WITH collect([group, people, expected]) AS found
UNWIND found AS row
WITH found, row[0] AS group, row[1] AS people, row[2] AS expected
RETURN group, people, expected,
  size(found) AS in_all
ORDER BY expected DESC LIMIT 100
