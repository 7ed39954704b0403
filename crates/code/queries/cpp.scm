(class_specifier name: (_) @name body: (_)) @class
(class_specifier name: (_) @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base))
(struct_specifier name: (_) @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base))
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name type: (type_descriptor type: (_) @type)) @alias
(concept_definition name: (_) @name) @interface
(optional_parameter_declaration type: (_) @type declarator: (_) @name) @parameter
(for_range_loop type: (_) @type declarator: (_) @name right: (_) @each) @parameter
(init_declarator declarator: (_) @name value: (_) @value)
(type_parameter_declaration (type_identifier) @parameter)
[(lambda_expression) (for_range_loop)] @scope

(this) @use
(namespace_identifier) @type_use
(field_initializer . (field_identifier) @use)
(qualified_identifier scope: (_) @object name: (_) @member) @same
(template_type name: (_) @inner arguments: (template_argument_list . (_) @argument)) @generic
(template_function name: (_) @inner) @same
(template_method name: (_) @inner) @same
(type_descriptor type: (_) @inner) @same
(new_expression type: (_) @inner) @call
