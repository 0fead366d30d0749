mod valid;

use valid::*;

fn main() {
    let _ = fixed(
        greeter,
        roles(),
        activation(),
        Recovery::temporary(),
        FailureReaction::RetireMember,
        DiagnosticDisposition::Terminate,
    )
    .build();
}
