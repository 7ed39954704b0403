(class_declaration name: (_) @name superclass: (superclass (_) @base)?) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_constant name: (_) @name) @variant
(class_declaration name: (_) @name interfaces: (super_interfaces (type_list (_) @base)))
(record_declaration name: (_) @name interfaces: (super_interfaces (type_list (_) @base)))
(enum_declaration name: (_) @name interfaces: (super_interfaces (type_list (_) @base)))
(interface_declaration name: (_) @name (extends_interfaces (type_list (_) @base)))
(method_declaration type: (_) @type name: (_) @name) @function
(annotation_type_element_declaration type: (_) @type name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @name) @field))
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name)) @field
(constant_declaration type: (_) @type declarator: (variable_declarator name: (_) @name)) @field
(local_variable_declaration declarator: (variable_declarator name: (_) @parameter value: (_)? @value))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @name) (#not-eq? @type "var"))
(formal_parameter type: (_) @type name: (_) @parameter)
(enhanced_for_statement type: (_) @type name: (_) @parameter value: (_) @each)
(instanceof_expression right: (_) @type name: (_) @parameter)
(type_pattern . (_) @type (identifier) @parameter)
(record_pattern_component . (_) @type (identifier) @parameter)
(resource type: (_) @type name: (_) @parameter)
(catch_formal_parameter name: (_) @parameter)
(spread_parameter (variable_declarator name: (_) @parameter))
(lambda_expression parameters: [(identifier) @parameter (inferred_parameters (identifier) @parameter)])
(type_parameter (type_identifier) @parameter)
[(block) (lambda_expression) (for_statement) (enhanced_for_statement) (catch_clause) (switch_rule)] @scope

(import_declaration (scoped_identifier scope: (_) @source @object name: (_) @member @import) .)
(import_declaration (scoped_identifier) @source (asterisk) @glob)
(package_declaration (_) @source)

[(identifier) (this) (super)] @use
(type_identifier) @type_use
(field_access object: (_) @object field: (_) @member) @same
(method_invocation object: (_) @object name: (_) @member)
(method_invocation name: (_) @inner) @call
(annotation name: (_) @object arguments: (annotation_argument_list (element_value_pair key: (_) @member)))
(method_reference . (_) @object (identifier) @member)
(scoped_type_identifier . (_) @object (type_identifier) @member .) @same
(object_creation_expression type: (_) @inner) @call
(generic_type . (_) @inner (type_arguments . (_) @argument)) @generic
(generic_type . (_) @inner (type_arguments (_) @last .)) @generic
(array_type element: (_) @inner) @list
(array_access array: (_) @inner) @element
(cast_expression type: (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(string_literal) @literal
