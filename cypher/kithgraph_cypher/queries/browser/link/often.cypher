// The other ends that are suggested to the most people.
// Parameters: none. Columns: suggested, people, in_all
MATCH (p:`<labels>`)
UNWIND [] + p.`<value>` AS suggested
WITH suggested, count(*) AS people
WITH collect([suggested, people]) AS found
UNWIND found AS row
WITH found, row[0] AS suggested, row[1] AS people
RETURN suggested, people,
  size(found) AS in_all
ORDER BY people DESC, suggested LIMIT 100
