// Every property name that the database has ever held. It reads no node.
// Columns: name
CALL db.propertyKeys() YIELD propertyKey
RETURN propertyKey AS name
