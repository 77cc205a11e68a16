// One row if such a relationship exists, between nodes that have none of the labels in $not_source and $not_target.
MATCH (a:`<source>`)-[:`<type>`]->(b:`<target>`)
WHERE none(label IN $not_source WHERE label IN labels(a)) AND none(label IN $not_target WHERE label IN labels(b))
RETURN true AS found
LIMIT 1
