// People whose known class is not in their set, the most confidently contradicted first. Like the model, it
// ignores case and outer spaces.
// `codes` are the values that training read as unknown.
// Parameters: none. Columns: key, name, actual, predicted, confidence, candidates, in_all
MATCH (p:`<labels>`)
WITH p, toLower(trim(toStringOrNull(p.`<target>`))) AS known
WHERE NOT known
    IN ['', 'nan', 'infinity', '-infinity'] + `<codes>`
  AND none(class IN p.`<set>` WHERE class = p.`<target>` OR toLower(trim(toString(class))) = known)
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<target>` AS actual, p.`<value>` AS predicted,
  round(p.`<confidence>`, 3) AS confidence, p.`<set>` AS candidates,
  size(found) AS in_all
ORDER BY confidence DESC, key LIMIT 100
