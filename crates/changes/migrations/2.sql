-- A state now has the owner and access list too, so each file is looked at again.
UPDATE baseline SET stamp = '';
