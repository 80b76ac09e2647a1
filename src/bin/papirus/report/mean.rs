//! A weighted mean that leaves out what is missing.

#[derive(Clone, Copy, Default)]
pub struct Mean {
    weighted: f64,
    weight: f64,
}

impl Mean {
    pub fn of(value: Option<f64>, weight: f64) -> Self {
        let weight = weight.max(0.0);
        value.map(|value| Self { weighted: value * weight, weight }).unwrap_or_default()
    }

    pub fn value(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.weighted / self.weight)
    }
}

impl std::ops::Add for Mean {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { weighted: self.weighted + other.weighted, weight: self.weight + other.weight }
    }
}
