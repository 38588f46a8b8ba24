//! Deals rows into folds: whole groups, with each class spread as evenly as they allow.

use fastrand::Rng;

/// The fold of each row. `sizes` counts the rows of each class.
///
/// The weightiest group goes first, each to the fold where it adds least to the sum of the squares
/// of the folds' shares of each class. Where every row is a group, that is plain stratification.
pub fn deal(
    classes: &[usize],
    groups: &[usize],
    sizes: &[usize],
    folds: usize,
    random: &mut Rng,
) -> Vec<usize> {
    let mut pairs: Vec<(usize, usize)> = groups.iter().copied().zip(classes.to_vec()).collect();
    pairs.sort_unstable();
    let parts: Vec<Part> = pairs
        .chunk_by(|one, other| one == other)
        .map(|rows| Part { group: rows[0].0, class: rows[0].1, rows: rows.len() })
        .collect();
    let share = |rows: usize, class: usize| rows as f64 / sizes[class] as f64;
    let weight = |parts: &[Part]| parts.iter().map(|part| share(part.rows, part.class)).sum();
    let mut order: Vec<(f64, u64, &[Part])> = parts
        .chunk_by(|one, other| one.group == other.group)
        .map(|parts| (weight(parts), random.u64(..), parts))
        .collect();
    order.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(&other.1)));

    let (mut held, mut totals) = (vec![vec![0; sizes.len()]; folds], vec![0; folds]);
    let mut fold_of = vec![0; order.len()];
    for (_, _, parts) in order {
        let cost = |fold: usize| {
            let overlap = |&Part { class, rows, .. }: &Part| {
                share(rows, class) * share(held[fold][class], class)
            };
            (parts.iter().map(overlap).sum::<f64>(), totals[fold])
        };
        let fold =
            (1..folds).fold(0, |best, fold| if cost(fold) < cost(best) { fold } else { best });
        for part in parts {
            held[fold][part.class] += part.rows;
            totals[fold] += part.rows;
        }
        fold_of[parts[0].group] = fold;
    }
    groups.iter().map(|&group| fold_of[group]).collect()
}

/// The rows of one class in one group.
struct Part {
    group: usize,
    class: usize,
    rows: usize,
}

#[test]
fn folds_differ_by_at_most_one_group_of_each_class() {
    let mut random = Rng::with_seed(3);
    for _ in 0..100 {
        let (folds, repeats) = (random.usize(2..8), random.usize(1..4));
        let sizes = [0; 3].map(|_| random.usize(folds..30) * repeats);
        let classes: Vec<usize> = (0..3).flat_map(|class| vec![class; sizes[class]]).collect();
        let groups: Vec<usize> = (0..classes.len()).map(|row| row / repeats).collect();
        let dealt = deal(&classes, &groups, &sizes, folds, &mut random);
        assert!(dealt.chunks(repeats).all(|group| group.iter().all(|&fold| fold == group[0])));
        let mut held = vec![vec![0; folds]; 3];
        dealt.iter().zip(&classes).for_each(|(&fold, &class)| held[class][fold] += 1);
        for counts in held {
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= repeats);
        }
    }
}
