(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_body name: (_) @variant)
(enum_assignment name: (_) @name) @variant
(type_alias_declaration name: (_) @name value: (_) @type) @alias
(type_alias_declaration name: (_) @name value: (intersection_type (_) @base))
(type_alias_declaration name: (_) @name value: (union_type [(type_identifier) (generic_type)] @base))
(internal_module name: (identifier) @name) @module
(function_signature name: (_) @name return_type: (_)? @type) @function
(method_signature name: (_) @name return_type: (_)? @type) @function
(abstract_method_signature name: (_) @name return_type: (_)? @type) @function
(property_signature name: (property_identifier) @name type: (_)? @type) @field
(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value) @field
(variable_declarator value: [(as_expression (object (pair key: (property_identifier) @name) @field)) (satisfies_expression (object (pair key: (property_identifier) @name) @field))])
(function_declaration name: (_) @name return_type: (_) @type)
(method_definition name: (_) @name return_type: (_) @type)
(variable_declarator name: (identifier) @name type: (_) @type)
(variable_declarator name: (identifier) @name value: (arrow_function return_type: (_) @type))
(class_declaration name: (_) @name (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)]))
(abstract_class_declaration name: (_) @name (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)]))
(export_statement "default" @name value: (class (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)])))
(interface_declaration name: (_) @name (extends_type_clause type: (_) @base))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type) @own_field
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type) @own_field
(required_parameter pattern: (identifier) @parameter type: (_)? @type)
(optional_parameter pattern: (identifier) @parameter type: (_)? @type)
(required_parameter pattern: (object_pattern (shorthand_property_identifier_pattern) @member) type: (_) @object)
(call_expression function: (member_expression object: (_) @each) arguments: (arguments . (arrow_function parameters: (formal_parameters . (required_parameter pattern: (identifier) @parameter)))))
(type_parameter name: (_) @parameter constraint: (constraint (_) @type)?)
(mapped_type_clause name: (_) @parameter)
(infer_type . (type_identifier) @parameter)
[(function_type) (call_signature) (construct_signature)] @scope

; CommonJS
(export_statement "=" @default (identifier) @value)
(import_require_clause (identifier) @import source: (_) @source)

(type_identifier) @type_use
(this_type) @use
(nested_type_identifier module: (_) @object name: (_) @member) @same
(nested_identifier object: (_) @object property: (_) @member) @same
(variable_declarator type: (_) @object value: (object (pair key: (property_identifier) @member)))
(type_annotation (_) @inner) @same
(generic_type name: (_) @inner type_arguments: (type_arguments . (_) @argument)) @generic
(generic_type name: (_) @inner type_arguments: (type_arguments (_) @last .)) @generic
(array_type (_) @inner) @list
(union_type . (_) @inner) @same
(intersection_type . (_) @inner) @same
(readonly_type (_) @inner) @same
(parenthesized_type (_) @inner) @same
(type_query (_) @inner) @same
(function_type return_type: (_) @inner) @same
(non_null_expression (_) @inner) @same
(as_expression (_) (_) @inner .) @same
(satisfies_expression . (_) @inner) @same
((predefined_type) @literal (#any-of? @literal "string" "number" "boolean"))
