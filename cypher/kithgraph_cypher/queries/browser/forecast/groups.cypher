// How many to expect for each value of a property that ten or more of those at risk have.
// Parameters: none. Columns: group, people, expected
MATCH (p:`<labels>`)
WHERE p.`<probability>` IS NOT NULL
WITH p.`<by>` AS group, count(p) AS people, round(sum(p.`<probability>`), 1) AS expected
WHERE people >= 10
RETURN group, people, expected
ORDER BY expected DESC LIMIT 100
