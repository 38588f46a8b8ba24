//! Fewer points that draw the same picture.
//!
//! Points fall into the cells of a grid whose size is a power of two. As the range grows, cells
//! merge whole, so thinning along the way keeps all that thinning once at the end would.

use super::chart::Point;
use super::values::Extent;

/// No fewer points than this are thinned while more may come.
const WAITING: usize = 1 << 15;

/// Cuts a range into between half of `cells` and all of them, and gives a value's cell.
fn grid(extent: Extent, cells: usize) -> impl Fn(f64) -> usize {
    let power = (extent.half() / cells as f64).log2().ceil() + 1.0;
    let per_unit = (-power.clamp(-900.0, 1023.0)).exp2();
    let first = (extent.min * per_unit).floor();
    move |value| (((value * per_unit).floor() - first) as usize).min(cells)
}

/// In each column, keeps the first, the last, the lowest and the highest point. The first and the
/// last may be gaps. The points stay in their order.
pub fn line(points: &mut Vec<Point>, columns: usize) {
    if points.len() <= columns {
        return;
    }
    let column = grid(Extent::of(points.iter().map(|point| point[0])), columns);
    let mut kept = vec![None::<[usize; 4]>; columns + 1];
    for (index, &[x, y]) in points.iter().enumerate() {
        let [first, last, low, high] = kept[column(x)].get_or_insert([index; 4]);
        if x < points[*first][0] {
            *first = index;
        }
        if x >= points[*last][0] {
            *last = index;
        }
        if y < points[*low][1] || points[*low][1].is_nan() {
            *low = index;
        }
        if y > points[*high][1] || points[*high][1].is_nan() {
            *high = index;
        }
    }
    let mut kept: Vec<usize> = kept.into_iter().flatten().flatten().collect();
    kept.sort_unstable();
    kept.dedup();
    *points = kept.into_iter().map(|index| points[index]).collect();
}

/// Keeps one point in each cell of a square grid.
pub fn cloud(points: &mut Vec<Point>, cells: usize) {
    points.retain(|point| !point[1].is_nan());
    if points.len() <= 4 * cells {
        return;
    }
    let [column, row] = [0, 1].map(|axis| grid(Extent::of(points.iter().map(|p| p[axis])), cells));
    let mut taken = vec![false; (cells + 1) * (cells + 1)];
    points.retain(|&[x, y]| !std::mem::replace(&mut taken[row(y) * (cells + 1) + column(x)], true));
}

/// Points that are thinned as they come.
pub struct Thinned {
    thin: fn(&mut Vec<Point>, usize),
    cells: usize,
    points: Vec<Point>,
    limit: usize,
}

impl Thinned {
    pub fn new(thin: fn(&mut Vec<Point>, usize), cells: usize) -> Self {
        Self { thin, cells, points: Vec::new(), limit: WAITING }
    }

    pub fn push(&mut self, point: Point) {
        self.points.push(point);
        if self.points.len() == self.limit {
            (self.thin)(&mut self.points, self.cells);
            self.limit = WAITING.max(2 * self.points.len());
        }
    }

    pub fn finish(mut self) -> Vec<Point> {
        (self.thin)(&mut self.points, self.cells);
        self.points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thinned_line_keeps_every_lone_peak_and_its_gap_in_any_order() {
        let value = |x: u32| match x {
            _ if x.is_multiple_of(9_973) => {
                f64::from(x) * if x.is_multiple_of(2) { 1.0 } else { -1.0 }
            }
            50_000..55_000 => f64::NAN,
            _ => f64::from(x % 7),
        };
        let mut points: Vec<Point> = (1..150_000).map(|x| [x.into(), value(x)]).collect();
        for _ in 0..2 {
            let mut thinned = Thinned::new(line, 512);
            points.iter().for_each(|&point| thinned.push(point));
            let kept = thinned.finish();
            assert!(kept.len() <= 4 * 513);
            assert_eq!(kept.iter().filter(|point| point[1].abs() > 9.0).count(), 15);
            assert!(kept.iter().any(|point| point[1].is_nan()));
            fastrand::Rng::with_seed(1).shuffle(&mut points);
        }
    }

    #[test]
    fn a_thinned_cloud_keeps_its_outliers() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut points: Vec<Point> = (0..20_000).map(|_| [random.f64(), random.f64()]).collect();
        points.insert(9_000, [2.0, -1.0]);
        cloud(&mut points, 64);
        assert!(points.contains(&[2.0, -1.0]));
        assert_eq!(points.len(), 32 * 32 + 1);
    }
}
