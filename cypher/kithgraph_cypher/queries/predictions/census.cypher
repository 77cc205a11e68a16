// How many people bear each run's stamp, by which of the product's property names they have.
// Parameters: names. Columns: run, names, people
MATCH (p:`<labels>`)
WITH p.`<run>` AS run, [name IN $names WHERE p[name] IS NOT NULL] AS names
WHERE run IS NOT NULL OR names <> []
RETURN run, names, count(*) AS people
