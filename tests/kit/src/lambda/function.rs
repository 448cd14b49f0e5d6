use std::iter;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::unbounded_channel;

use super::{Instance, Posted};
use crate::Process;

/// Lambda starts another instance at once when all are busy. Waiting keeps a test on its warm instance, on a slow
/// machine too, unless that is busy for long.
const IDLE_WAIT: Duration = Duration::from_millis(1500);

/// A function that scales as Lambda's do: an event goes to an idle [`Instance`], or starts a new one.
#[derive(Clone)]
pub struct Function(Arc<Fleet>);

struct Fleet {
    command: Box<dyn Fn() -> Command + Send + Sync>,
    timeout: Duration,
    door_env: OnceLock<Vec<(&'static str, String)>>,
    idle: Mutex<Vec<Instance>>,
    waits_when_busy: AtomicBool,
    processes: Mutex<Vec<Arc<Process>>>,
}

impl Function {
    pub const TIMEOUT: Duration = Duration::from_mins(2);

    pub fn new(timeout: Duration, command: impl Fn() -> Command + Send + Sync + 'static) -> Self {
        Self(Arc::new(Fleet {
            command: Box::new(command),
            timeout,
            door_env: OnceLock::new(),
            idle: Mutex::default(),
            waits_when_busy: AtomicBool::new(false),
            processes: Mutex::default(),
        }))
    }

    /// From now on an event waits for an instance's background work, so that a test can follow one instance.
    pub fn wait_when_busy(&self) {
        self.0.waits_when_busy.store(true, Ordering::Relaxed);
    }

    pub fn processes(&self) -> Vec<Arc<Process>> {
        self.0.processes.lock().unwrap().clone()
    }

    /// Sends any event to a buffered function.
    pub async fn invoke_json(&self, event: &Value) -> Result<Value, String> {
        match self.invoke(event).await? {
            Posted::Buffered(body) => serde_json::from_slice(&body).map_err(|error| error.to_string()),
            Posted::Streamed(_) => Err("the function streamed its response".into()),
        }
    }

    /// The invocation runs to its end even if the caller goes away.
    pub async fn invoke(&self, event: &Value) -> Result<Posted, String> {
        let (fleet, event) = (self.0.clone(), event.to_string().into());
        let invocation = tokio::spawn(async move {
            let instance = fleet.acquire().await?;
            match instance.invoke(event, fleet.timeout).await {
                Ok(Posted::Streamed(mut posted)) => {
                    let (chunks, relayed) = unbounded_channel();
                    tokio::spawn(async move {
                        while let Some(chunk) = posted.recv().await {
                            chunks.send(chunk).ok();
                        }
                        // Before `chunks` drops and ends the body, so that the next request finds it warm.
                        fleet.release(instance);
                    });
                    Ok(Posted::Streamed(relayed))
                }
                outcome => {
                    fleet.release(instance);
                    outcome
                }
            }
        });
        invocation.await.unwrap()
    }

    /// Starts the first instance. The command's own variables win over `door_env`.
    pub(super) async fn deploy(&self, door_env: Vec<(&'static str, String)>) -> Result<(), String> {
        self.0.door_env.set(door_env).expect("a function has one door");
        self.0.release(self.0.acquire().await?);
        Ok(())
    }
}

impl Fleet {
    async fn acquire(&self) -> Result<Instance, String> {
        if let Some(instance) = self.take_idle().await {
            return Ok(instance);
        }
        let mut command = (self.command)();
        for (name, value) in self.door_env.get().into_iter().flatten() {
            if command.get_envs().all(|(set, _)| set != *name) {
                command.env(name, value);
            }
        }
        let instance = Instance::start(&mut command);
        self.processes.lock().unwrap().push(instance.process().clone());
        instance.ready().await?;
        Ok(instance)
    }

    async fn take_idle(&self) -> Option<Instance> {
        let has_exited = |instance: &Instance| instance.process().exit_status().is_some();
        let instance = iter::from_fn(|| self.idle.lock().unwrap().pop()).find(|it| !has_exited(it))?;
        if self.waits_when_busy.load(Ordering::Relaxed) || instance.becomes_idle(IDLE_WAIT).await {
            return Some(instance);
        }
        self.idle.lock().unwrap().insert(0, instance);
        None
    }

    fn release(&self, instance: Instance) {
        self.idle.lock().unwrap().push(instance);
    }
}
