// A page of people, a list a property, with nulls kept in place. A list of dates comes as {dates: [text]},
// because the driver builds dates slowly.
// Parameters: page (node ids), names. Columns: ids, columns
MATCH (p) WHERE id(p) IN $page
WITH p WHERE p:`<label>`
WITH collect(p) AS people
RETURN
  [p IN people | id(p)] AS ids,
  [column IN [name IN $names | [p IN people | p[name]]] |
    CASE WHEN all(value IN column WHERE value IS :: DATE)
      THEN {dates: [value IN column | toString(value)]}
      ELSE column
    END
  ] AS columns
