; A name is found inside its declarator, which also tells a function from a variable.
(function_definition type: (_)? @type declarator: (_) @name) @function
(type_definition type: (_) @type declarator: (_) @name) @alias
(declaration type: (_)? @type declarator: (_) @name) @variable
(field_declaration type: (_) @type declarator: (_) @name) @field
(parameter_declaration type: (_) @type declarator: (_) @name) @parameter
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(preproc_params (identifier) @ignore)
[(compound_statement) (for_statement)] @scope

(preproc_include path: (_) @source) @glob

(identifier) @use
(type_identifier) @type_use
(preproc_arg) @words
(field_expression argument: (_) @object field: (_) @member) @same
(field_designator (_) @loose_member)
(init_declarator declarator: (identifier) @object value: (initializer_list (initializer_pair designator: (field_designator (_) @member))))
(call_expression function: (_) @inner) @call
(struct_specifier name: (_) @inner) @same
(union_specifier name: (_) @inner) @same
(pointer_expression argument: (_) @inner) @same
(subscript_expression argument: (_) @inner) @element
(parenthesized_expression (_) @inner) @same
(cast_expression type: (type_descriptor type: (_) @inner)) @same
