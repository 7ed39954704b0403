(function_definition name: (_) @name return_type: (_)? @type) @function
(class_definition name: (_) @name) @class
(class_definition name: (_) @name superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))
(type_alias_statement left: (type (identifier) @name) right: (_) @type) @alias
(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @variable
(assignment left: (attribute object: (identifier) @owner attribute: (_) @name) type: (_)? @type right: (_)? @value) @own_field
(assignment left: (pattern_list (attribute object: (identifier) @owner attribute: (_) @name) @own_field))
(named_expression name: (_) @name value: (_) @value) @variable
(pattern_list (identifier) @variable)
(tuple_pattern (identifier) @variable)
(for_statement left: (identifier) @variable right: (_) @each)
(for_in_clause left: (identifier) @variable right: (_) @each)
(as_pattern . (_) @value alias: (as_pattern_target (identifier) @variable))
(parameters (identifier) @parameter)
(lambda_parameters (identifier) @parameter)
(default_parameter name: (identifier) @parameter)
(default_parameter name: (identifier) @name value: (identifier) @value (#eq? @name @value))
(typed_parameter (identifier) @parameter type: (_) @type)
(typed_default_parameter name: (_) @parameter type: (_) @type)
(list_splat_pattern (identifier) @parameter)
(dictionary_splat_pattern (identifier) @parameter)
[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope

(import_statement name: (dotted_name . (identifier) @import @source))
(import_statement name: (dotted_name (identifier) @object . (identifier) @member))
(import_statement name: (aliased_import name: (_) @source alias: (_) @import))
(import_from_statement module_name: (_) @source @object name: (dotted_name (identifier) @member @import))
(import_from_statement module_name: (_) @source @object name: (aliased_import name: (dotted_name (identifier) @member) alias: (_) @import))
(import_from_statement module_name: (_) @source (wildcard_import) @glob)

(identifier) @use
(attribute object: (_) @object attribute: (_) @member) @same
(call function: (_) @inner) @call
(call function: (_) @object arguments: (argument_list (keyword_argument name: (_) @key)))
(class_pattern (dotted_name) @object (case_pattern (keyword_pattern . (identifier) @key)))
(function_definition name: (_) @_f parameters: (parameters [(identifier) @request (typed_parameter . (identifier) @request)]) (#match? @_f "^test"))
(decorated_definition (decorator) @_d
  definition: (function_definition parameters: (parameters [(identifier) @request (typed_parameter . (identifier) @request)]))
  (#match? @_d "^@([a-z_]+\\.)?fixture"))
(subscript value: (_) @inner . subscript: (_) @argument) @generic
(generic_type (identifier) @inner (type_parameter . (_) @argument)) @generic
(generic_type (identifier) @inner (type_parameter (_) @last .)) @generic
(type (_) @inner) @same
(type (string (string_content) @inner) @literal)
((type (string (string_content) @use)) (#match? @use "^[A-Z][A-Za-z0-9_]*[a-z][A-Za-z0-9_]*$"))
(union_type . (_) @inner) @same
(type (binary_operator left: (_) @inner) @same)
(boolean_operator right: (_) @inner) @same
(conditional_expression . (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(await (_) @inner) @same
(assignment right: (assignment right: (_) @inner) @same)
(return_statement (_) @returned)
[(string) (list) (dictionary) (set) (tuple) (list_comprehension) (dictionary_comprehension)] @literal
