// The properties of one type's relationships that leave a label, as in schema/node_details. An item of a list counts as
// eight letters.
// Parameters: share. Columns: name, length
MATCH (:`<label>`)-[r:`<type>`]->()
WHERE id(r) % 10007 * 6181 % 10007 < 10007 * $share
UNWIND keys(r) AS name
WITH name, r[name] AS value
RETURN name,
  avg(CASE WHEN value IS :: STRING THEN size(value) WHEN value IS :: LIST<ANY> THEN 8 * size(value) ELSE 0 END) AS length
