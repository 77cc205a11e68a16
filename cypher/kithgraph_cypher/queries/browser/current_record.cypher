// Stands in for the first line of a saved query, where the target lies on people's dated records.
// `p` is then a map, with the values of the latest record that has begun.
MATCH (person:`<labels>`)
OPTIONAL MATCH (person)-[tie:`<type>`]-(node:`<context>`)
WITH person, `<of>` AS record, toStringOrNull(`<start_of>`.`<start>`) AS start
ORDER BY coalesce(start <= toString(date()), true), coalesce(start, '')
WITH person, last(collect(record)) AS record
WITH person {.*, `<target>`: record.`<target>`, `<exit>`: coalesce(record.`<exit>`, person.`<exit>`)} AS p
