(class_declaration name: (_) @name (class_heritage (_) @base))
(class name: (_) @name (class_heritage (_) @base))
(export_statement "default" @name value: (class (class_heritage (_) @base)))
(field_definition property: (_) @name value: (_)? @value) @field
(formal_parameters (identifier) @parameter)
