(class_declaration declaration_kind: "extension" name: (_) @owner) @extension
(class_declaration declaration_kind: "extension" name: (_) @owner (inheritance_specifier inherits_from: (_) @base)) @extension
(class_declaration declaration_kind: "struct" name: (type_identifier) @name) @struct
(class_declaration declaration_kind: "enum" name: (type_identifier) @name) @enum
(class_declaration declaration_kind: ["class" "actor"] name: (type_identifier) @name) @class
(protocol_declaration name: (_) @name) @interface
(class_declaration name: (type_identifier) @name (inheritance_specifier inherits_from: (_) @base))
(protocol_declaration name: (_) @name (inheritance_specifier inherits_from: (_) @base))
(enum_entry name: (simple_identifier) @name) @variant
(typealias_declaration . (modifiers)? . (type_identifier) @name) @alias
(function_declaration name: (simple_identifier) @name) @function
(function_declaration name: (simple_identifier) @name "->" . (_) @type)
(protocol_function_declaration name: (simple_identifier) @name) @function
(init_declaration "init" @name) @function
(property_declaration name: (pattern (simple_identifier) @name) (type_annotation)? @type value: (_)? @value) @variable
(protocol_property_declaration name: (pattern (simple_identifier) @name) (type_annotation)? @type) @field
(parameter (simple_identifier) @parameter . ":" (_) @type .)
(parameter external_name: (_) @ignore)
(lambda_parameter (simple_identifier) @parameter)
(for_statement item: (pattern (simple_identifier) @parameter) collection: (_) @each)
(if_statement bound_identifier: (_) @parameter)
(guard_statement bound_identifier: (_) @parameter)
(pattern bound_identifier: (_) @parameter)
(type_parameter (type_identifier) @parameter)
[(statements) (lambda_literal) (for_statement) (if_statement) (switch_entry)] @scope

(import_declaration (identifier) @source)

[(simple_identifier) (self_expression) (super_expression)] @use
(type_identifier) @type_use
(value_argument_label (_) @ignore)
(navigation_expression target: (_) @object suffix: (navigation_suffix suffix: (simple_identifier) @member)) @same
(prefix_expression "." target: (simple_identifier) @loose_member)
(pattern "." . (simple_identifier) @loose_member)
(if_statement "." . (simple_identifier) @loose_member)
(guard_statement "." . (simple_identifier) @loose_member)
(call_expression . (simple_identifier) @object (call_suffix (value_arguments (value_argument (value_argument_label (_) @key)))))
(user_type (type_identifier) @object . (type_identifier) @member)
(user_type (type_identifier) @inner) @same
(call_expression . (_) @inner) @call
(type_annotation (_) @inner) @same
(optional_type (_) @inner) @same
(array_type (_) @inner) @list
(try_expression expr: (_) @inner) @same
(await_expression (_) @inner) @same
(line_string_literal) @literal
