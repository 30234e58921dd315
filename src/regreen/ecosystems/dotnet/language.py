"""C#: classes by their file's name, checked against their namespace."""

from regreen.ecosystems.language import Language
from regreen.ecosystems.namespaces import CLASS_KINDS, classes_used, says_public

CSHARP = Language(
    grammars=("csharp",),
    kinds=CLASS_KINDS
    | {
        "record_declaration": "class",
        "struct_declaration": "class",
        "constructor_declaration": "function",
        "property_declaration": "variable",
        "variable_declarator": "variable",
    },
    imports=lambda files, path: classes_used(files, path, (".cs",)),
    is_public=says_public,
    wrappers=("variable_declaration", "field_declaration"),
    closures=("lambda_expression",),
    module_endings=(".cs",),
    declares_test=r"\[(?:Fact|Theory|Test\w*)",
)
LANGUAGES = (CSHARP,)
