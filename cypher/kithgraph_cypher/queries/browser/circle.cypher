// One person and a few of those they are tied to, as a graph. With no key given, it is the first whose gap was filled.
// Browser draws every tie among the nodes that it is given, and some would pass behind others. So no two of the few
// are tied to each other. People come first, by the rarest types of tie, such as that to a manager.
// Parameters: none. Columns: circle_of, p, tie, other, in_all
WITH null AS chosen // Put someone's key or name in place of null, in quotes.
MATCH (p:`<labels>`)
WITH chosen, p, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name
WHERE (chosen IS NULL AND p.`<value>` IS NOT NULL) OR toString(chosen) IN [toString(p.`<key>`), name]
WITH p, name ORDER BY p.`<target>` IS NOT NULL, p.`<key>` LIMIT 1
OPTIONAL MATCH (p)-[tie]-(other)
WHERE type(tie) <> 'HAD_STATE' AND NOT type(tie) STARTS WITH 'FORMERLY_'
  AND (other.`<run>` IS NOT NULL OR NOT other:`<labels>`)
WITH p, name, type(tie) AS kind, startNode(tie) = p AS outwards, other:`<labels>` AS is_person,
  collect([tie, other]) AS alike ORDER BY is_person DESC, size(alike)
UNWIND alike AS row
WITH p, name, collect(row) AS found // Up to five are shown, and in_all says how many ties there are.
UNWIND reduce(few = [], row IN found[..200] | CASE
  WHEN size(few) < 5 AND none(one IN [it IN few | it[1]] WHERE
    any(another IN [row[1]] WHERE one = another OR EXISTS { (one)--(another) })) THEN few + [row]
  ELSE few END) AS row
RETURN coalesce(name, p.`<key>`) AS circle_of, p, row[0] AS tie, row[1] AS other, size(found) AS in_all
