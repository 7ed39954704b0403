(class_declaration name: (_) @name (class_heritage (_) @base))
(field_definition property: (_) @name value: (_)? @value) @field
(formal_parameters (identifier) @parameter)
