// How many people have a probability in each tenth, and how many of them to expect.
// Parameters: none. Columns: probability_from, people, expected
MATCH (p:`<labels>`)
WHERE p.`<probability>` IS NOT NULL
RETURN floor(10 * p.`<probability>`) / 10 AS probability_from, count(p) AS people,
  round(sum(p.`<probability>`), 1) AS expected
ORDER BY probability_from DESC
