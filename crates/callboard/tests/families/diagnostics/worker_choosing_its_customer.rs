mod valid;

use valid::*;

fn divert(assignment: Assignment<String>, thief: Addr<usize>) {
    let _ = &assignment.reply_to;
    let _ = assignment.complete(1, thief);
}

fn main() {}
