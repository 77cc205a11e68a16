// The other ends that are suggested to the most people.
// Parameters: none. Columns: suggested, people
MATCH (p:`<labels>`)
UNWIND [] + p.`<value>` AS suggested
RETURN suggested, count(*) AS people
ORDER BY people DESC, suggested LIMIT 100
