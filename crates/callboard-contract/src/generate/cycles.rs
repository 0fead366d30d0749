use std::collections::HashSet;

/// Edges without which a graph has no cycle: the back edges of a depth-first search.
pub(super) fn closing_edges(
    size: usize,
    edges: impl Fn(usize) -> Vec<usize>,
) -> HashSet<(usize, usize)> {
    let (mut visited, mut on_path) = (vec![false; size], vec![false; size]);
    let mut closing = HashSet::new();
    let mut path = vec![(None, (0..size).rev().collect::<Vec<_>>())];
    while let Some((from, targets)) = path.last_mut() {
        match targets.pop() {
            Some(to) if on_path[to] => closing.extend(from.map(|from| (from, to))),
            Some(to) if !visited[to] => {
                (visited[to], on_path[to]) = (true, true);
                path.push((Some(to), edges(to)));
            }
            Some(_) => {}
            None => {
                from.iter().for_each(|from| on_path[*from] = false);
                path.pop();
            }
        }
    }
    closing
}
