package lib

# finding points at an item of the input.
finding(item, msg) := object.union(object.filter(item, {"resource", "file", "line", "origin"}), {"msg": msg})

# listing names a few of count things.
listing(names, total) := concat(", ", names) if total <= 3

else := sprintf("%s and %d more", [concat(", ", array.slice(names, 0, 3)), total - 3])
