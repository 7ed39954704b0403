(function_declaration name: (_) @name result: (_)? @type) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name result: (_)? @type) @function
(method_elem name: (_) @name result: (_)? @type) @function
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name type: (_) @type) @alias
(type_alias name: (_) @name type: (_) @type) @alias
(type_spec name: (_) @name type: (struct_type (field_declaration_list (field_declaration !name type: (_) @base))))
(type_spec name: (_) @name type: (interface_type (type_elem (_) @base)))
(field_declaration name: (field_identifier) @name type: (_) @type) @field
(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name type: (_)? @type value: (_)? @value) @variable
(short_var_declaration left: (expression_list . (identifier) @parameter) right: (_) @value)
(short_var_declaration left: (expression_list (identifier) @parameter))
(range_clause left: (expression_list (identifier) @parameter .) right: (_) @each)
(range_clause left: (expression_list (identifier) @parameter))
(type_switch_statement alias: (expression_list (identifier) @parameter))
(receive_statement left: (expression_list (identifier) @parameter) ":=")
(parameter_declaration name: (identifier) @parameter type: (_) @type)
(variadic_parameter_declaration name: (_) @parameter)
(type_parameter_declaration name: (identifier) @parameter)
[(block) (func_literal) (function_type) (for_statement) (if_statement) (type_switch_statement) (communication_case)] @scope

(import_spec name: (package_identifier) @import path: (_) @source)
(import_spec name: (dot) @glob path: (_) @source)
(import_spec !name path: (_) @import @source)

[(identifier) (type_identifier)] @use
(qualified_type package: (_) @use @object name: (_) @member) @same
(selector_expression operand: (_) @object field: (_) @member) @same
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @object body: (literal_value (keyed_element . (literal_element (identifier) @key))))
(composite_literal
  type: [(slice_type element: (_) @object) (array_type element: (_) @object) (implicit_length_array_type element: (_) @object) (map_type value: (_) @object)]
  body: (literal_value [(literal_element (literal_value (keyed_element . (literal_element (identifier) @key))))
                        (keyed_element (literal_element (literal_value (keyed_element . (literal_element (identifier) @key)))))])
  (#not-match? @object "^(map)?\\["))
(composite_literal type: (_) @inner) @same
(call_expression function: (_) @inner) @call
(expression_list . (_) @inner) @same
(parameter_list . (parameter_declaration type: (_) @inner)) @same
(pointer_type (_) @inner) @same
(generic_type type: (_) @inner) @same
(unary_expression operand: (_) @inner) @same
(type_assertion_expression type: (_) @inner) @same
(slice_type element: (_) @inner) @list
(map_type value: (_) @inner) @list
(index_expression operand: (_) @inner) @element
