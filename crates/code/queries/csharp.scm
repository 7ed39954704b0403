(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_member_declaration name: (_) @name) @variant
(delegate_declaration name: (_) @name) @alias
(namespace_declaration name: (_) @name) @module
(class_declaration name: (_) @name (base_list (_) @base))
(record_declaration name: (_) @name (base_list (_) @base))
(struct_declaration name: (_) @name (base_list (_) @base))
(interface_declaration name: (_) @name (base_list (_) @base))
(method_declaration returns: (_) @type name: (_) @name) @function
(local_function_statement type: (_) @type name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(property_declaration type: (_) @type name: (_) @name) @field
(record_declaration (parameter_list (parameter type: (_) @type name: (_) @name) @field))
(variable_declaration type: (_) @type (variable_declarator name: (_) @name)) @variable
(variable_declarator name: (_) @name (_) @value .)
(parameter type: (_)? @type name: (_) @parameter)
(implicit_parameter) @parameter
(foreach_statement type: (_) @type left: (identifier) @parameter right: (_) @each)
(declaration_pattern type: (_) @type name: (_) @parameter)
(declaration_expression type: (_) @type name: (_) @parameter)
(catch_declaration type: (_) @type name: (_) @parameter)
(from_clause name: (_) @parameter (_) @each .)
(join_clause name: (_) @parameter)
(let_clause name: (_) @parameter)
(type_parameter name: (_) @parameter)
[(block) (lambda_expression) (for_statement) (foreach_statement) (catch_clause) (query_expression)] @scope

(using_directive name: (_) @import (_) @value .)
(using_directive !name (_) @source)
(file_scoped_namespace_declaration name: (_) @source)

[(identifier) "this" "base"] @use
(property_declaration type: (identifier) @type_use)
(variable_declaration type: (identifier) @type_use)
(parameter type: (identifier) @type_use)
(member_access_expression expression: _ @object name: (_) @member) @same
(conditional_access_expression condition: (_) @object (member_binding_expression name: (_) @member)) @same
(conditional_access_expression condition: (_) @object (invocation_expression function: (member_binding_expression name: (_) @member)))
(member_binding_expression name: (identifier) @loose_member)
(qualified_name qualifier: (_) @object name: (_) @member) @same
(argument name: (_) @ignore)
(attribute name: (identifier) @request)
(object_creation_expression type: (_) @object initializer: (initializer_expression (assignment_expression left: (identifier) @key)))
(object_creation_expression type: (_) @object arguments: (argument_list (argument name: (_) @key)))
(implicit_object_creation_expression (initializer_expression (assignment_expression left: (identifier) @loose_member)))
(with_initializer . (identifier) @loose_member)
(subpattern . (identifier) @loose_member)
(invocation_expression function: (_) @inner) @call
(object_creation_expression type: (_) @inner) @call
(generic_name (identifier) @inner (type_argument_list . (_) @argument)) @generic
(generic_name (identifier) @inner (type_argument_list (_) @last .)) @generic
(primary_constructor_base_type type: (_) @inner) @same
(nullable_type type: (_) @inner) @same
(array_type type: (_) @inner) @list
(element_access_expression expression: (_) @inner) @element
(await_expression (_) @inner) @same
(cast_expression type: (_) @inner) @same
(parenthesized_expression (_) @inner) @same
[(string_literal) (predefined_type)] @literal
